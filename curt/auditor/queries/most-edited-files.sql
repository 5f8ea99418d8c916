-- Most-edited files
-- The 20 files with the most successful writes, each with its latest.
-- level: info
-- chart: path edits
select last(session order by ts, session, n) as session, last(n order by ts, session, n) as n,
    path, count(*) as edits, count(distinct session) as sessions
from (
    select session, n, path from files where op = 'write' and not deleted and source is null
    union
    select session, n, path from changes where seen and not by_git and kind != 'delete'
)
join calls using (session, n)
where outcome = 'ok' and path is not null
group by path
order by edits desc, path
limit 20
