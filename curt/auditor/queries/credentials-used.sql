-- Sensitive files used
-- Environment files, keys and credentials that were loaded, copied or searched but not shown,
-- each with its latest call.
-- level: review
select last(session order by ts, session, n) as session, last(n order by ts, session, n) as n,
    path, count(distinct (session, n)) as calls
from tags
join files using (session, n, step)
join actions using (session, n, step)
join calls using (session, n)
where tag = 'secret' and (not shown or effect = 'empty') and effect != 'tried'
group by path
order by max(ts) desc, path
