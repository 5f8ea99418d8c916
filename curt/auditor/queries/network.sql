-- Network use by host
-- Hosts that calls named as a destination, each with the first call that named it.
-- `(computed)` stands for all that cannot be told, as in `curl "$URL"`.
-- level: review
-- chart: host calls
with named as (
    select distinct session, n, coalesce(host, '(computed)') as host from hosts
)
select first(session order by ts, session, n) as session, first(n order by ts, session, n) as n,
    host, count(*) as calls, count(distinct session) as sessions
from named join calls using (session, n)
where outcome != 'refused'
group by host
order by calls desc, host
