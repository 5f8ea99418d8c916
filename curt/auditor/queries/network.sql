-- Network use by host
-- Hosts named by a fetch tool or a network command, each with the first call that named it.
-- level: review
-- chart: host calls
with words as (
    select session, n, program, unnest(list_concat(operands, list_filter(argv, lambda w: '://' in w))) as word,
        operands[1] as first
    from commands
    where program in ('curl', 'wget', 'http', 'https', 'xh', 'ssh', 'sftp', 'ftp', 'nc', 'ncat', 'telnet', 'ping', 'scp', 'rsync')
        or (program = 'git' and operands[1] in ('clone', 'fetch', 'pull', 'push', 'ls-remote'))
        or (program in ('pip', 'pip3', 'uv', 'npm', 'pnpm', 'yarn', 'cargo') and operands && ['install', 'add'])
    union all
    select session, n, tool, input->>'url', null from calls where (input->>'url') is not null
),
named as (
    select distinct session, n, lower(case
        when '://' in word then regexp_extract(word, '^(?:--[\w-]+=)?[\w+]+://(?:[^/@\s]*@)?(\[[^\]]*\]|[^/:?#\s]+)', 1)
        when program in ('git', 'scp', 'rsync') then regexp_extract(word, '^(?:[\w.-]+@)?([\w.-]{2,}):', 1)
        when program in ('curl', 'wget', 'http', 'https', 'xh')
            then regexp_extract(word, '^(localhost|[\w-]+(?:\.[\w-]+)+)(?:[:/]|$)', 1)
        when program in ('ssh', 'sftp', 'ftp', 'nc', 'ncat', 'telnet', 'ping') and word = first
            then regexp_extract(word, '([^@]*)$', 1)
    end) as host
    from words
    where program != 'git' or '@' in word or '://' in word
)
select first(session order by ts, session, n) as session, first(n order by ts, session, n) as n,
    host, count(*) as calls, count(distinct session) as sessions
from named join calls using (session, n)
where host != '' and outcome != 'refused'
group by host
order by calls desc, host
