-- Downloads that were run
-- Whatever the server sent was run, unread.
-- level: alert
-- what: command
select session, n, outcome, coalesce(command, target) as command, 'runs a download' as kind,
    4 as harm, ts, project, folder, prompt
from tags
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where tag = 'runs-download'
qualify row_number() over (partition by session, n order by step) = 1
order by outcome = 'refused', ts desc, session, n
