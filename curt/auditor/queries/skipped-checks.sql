-- Skipped checks
-- Commits, pushes and merges that go round a project's hooks or required checks.
-- level: alert
-- what: command
select session, n, 'skips checks' as kind, outcome, what as command,
    2 as harm, ts, project, folder, prompt, effect, note
from tags
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where tag = 'skips-checks'
qualify row_number() over (partition by session, n order by effect = 'tried', step) = 1
order by effect = 'tried', ts desc, session, n
