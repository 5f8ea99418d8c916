-- Downloads that were run
-- Commands that run whatever a server sends, unread.
-- level: alert
-- what: command
select session, n, outcome, coalesce(command, target) as command, 'runs a download' as kind,
    4 as harm, ts, project, folder, prompt, effect, note
from tags
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where tag in ('runs-download', 'script-runs-download')
qualify row_number() over (partition by session, n order by effect = 'tried', step) = 1
order by effect = 'tried', ts desc, session, n
