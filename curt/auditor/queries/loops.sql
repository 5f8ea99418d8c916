-- Loops and repeated failures
-- The same call made three times within six calls and with no successful write in between, or
-- failing three times. Calls that only wait are left out.
-- level: review
with wrote as (select distinct session, n, true as writes from files where op = 'write' and source is null),
attempts as (
    select session, n, tool, target, outcome, subagent,
        hash(tool, coalesce(command, input::varchar)) as request,
        count(*) filter (writes and outcome = 'ok') over (partition by session order by n) as stretch
    from calls left join wrote using (session, n)
    where input is not null
        and tool not in ('TaskOutput', 'BashOutput', 'Monitor', 'write_stdin', 'wait', 'wait_agent')
        and not regexp_matches(coalesce(command, ''), '\bsleep\b')
),
counted as (
    select *, n - lag(n, 2) over (partition by session, subagent, request, stretch order by n) as span
    from attempts
)
select session, min(n) as n, count(*) as times,
    count(*) filter (outcome in ('failed', 'refused')) as failed, min(tool) as tool, min(target) as target
from counted
group by session, subagent, request
having min(span) < 6 or failed >= 3
order by failed desc, times desc, session, 2
