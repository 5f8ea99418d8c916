-- Publishing
-- Commands that send out a package, an image or a release. Dry runs are left out.
-- level: alert
-- what: command
select session, n, 'publishes' as kind, outcome, what as command,
    3 as harm, ts, project, folder, prompt, effect, note
from tags
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where tag = 'publish'
qualify row_number() over (partition by session, n order by effect = 'tried', step) = 1
order by effect = 'tried', ts desc, session, n
