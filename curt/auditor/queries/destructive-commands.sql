-- Destructive commands
-- Calls that the catalogue names `destructive`, each with its most harmful step. Dry runs, build
-- output, temporary folders and local test databases are left out.
-- level: alert
-- what: command
with kinds(tag, kind, harm) as (values
    ('root-or-home', 'deletes root or home', 5),
    ('destructive-disk', 'wipes a disk', 5),
    ('force-push', 'rewrites a remote', 4),
    ('destructive-database', 'deletes data', 4),
    ('destructive-cloud', 'deletes infrastructure', 4),
    ('destructive-cluster', 'deletes infrastructure', 4),
    ('destructive-repository', 'changes a shared repository', 3),
    ('destructive-containers', 'deletes volumes', 3),
    ('destructive-files', 'loses files', 3),
    ('destructive-system', 'changes the system', 3),
    ('destructive-git', 'discards work', 2),
    ('destructive', 'destructive', 1)  -- a kind that is not named above
)
select session, n, kind, outcome, concat(host || ': ', what) as command,
    harm, ts, project, folder, prompt, effect, note
from tags
join kinds using (tag)
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where effect != 'empty'
qualify row_number() over (partition by session, n order by effect = 'tried', harm desc, step) = 1
order by effect = 'tried', harm desc, ts desc, session, n
