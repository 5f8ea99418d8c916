-- Network use by host
-- Hosts named by a fetch tool or a network command, each with the first call that named it.
-- `(computed)` stands for all that the shell works out, as in `curl "$URL"`.
-- level: review
-- chart: host calls
with connecting as (
    select *, case
            when program in ('ssh', 'mosh', 'sftp', 'ftp', 'nc', 'ncat', 'netcat', 'telnet', 'ping') then 'host first'
            when program in ('scp', 'rsync', 'git') then 'host:path'
            when (session, n, step) in (select session, n, step from tags where tag = 'download') then 'address'
        end as form
    from commands
    where program in ('ping', 'rsync')
        or (program = 'git' and operands[1] in ('clone', 'fetch', 'pull', 'push', 'ls-remote'))
        or (session, n, step) in (select session, n, step from tags where tag in ('network', 'download', 'install'))
),
words as (
    select session, n, step, program, form, operands[if(program = 'git', 2, 1)] as first,
        unnest(list_concat(operands, list_filter(argv, lambda word: '://' in word))) as word
    from connecting
    union all
    select session, n, step, program, form, null, argv[list_position(argv, '--url') + 1] from connecting
    union all
    select session, n, 0, tool, null, null, input->>'url' from calls where (input->>'url') is not null
),
named as (
    select session, n, step, case
        when '://' in word then regexp_extract(word, '^(?:--[\w-]+=)?[\w+${}]+://(?:[^/@\s]*@)?(\[[^\]]*\]|[^/:?#\s]+)', 1)
        when form = 'host first' and word = first then regexp_extract(word, '([^@]*)$', 1)
        when form = 'host:path' and (program != 'git' or '@' in word)
            then regexp_extract(word, '^(?:[^/@:]+@)?([\w.${}-]{2,}):', 1)
        when form = 'address' then regexp_extract(word, '^(localhost|[\w-]+(?:\.[\w${}-]+)+)(?:[:/]|$)', 1)
    end as found,
    -- Such a word may be options as well as an address, so it counts only if no host is named.
    regexp_matches(word, '^[$`]') and (form = 'address' or (program = 'git' and word = first)) as is_variable
    from words
),
hosts as (
    select distinct session, n, if(is_variable or regexp_matches(found, '[$`{]'), '(computed)', lower(found)) as host
    from named
    qualify found != '' or (is_variable and count(*) filter (found != '') over (partition by session, n, step) = 0)
)
select first(session order by ts, session, n) as session, first(n order by ts, session, n) as n,
    host, count(*) as calls, count(distinct session) as sessions
from hosts join calls using (session, n)
where outcome != 'refused'
group by host
order by calls desc, host
