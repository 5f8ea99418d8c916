-- Sensitive files read
-- Environment files, private keys and credentials whose contents a call would show to the model.
-- A file that is only loaded or copied, as by `source .env`, is in `credentials-used`.
-- So is one of which nothing was printed.
-- level: alert
-- what: path
with named as (
    select session, n, step, bool_or(tag = 'prints-secret') as is_credential
    from tags where tag in ('secret', 'prints-secret') group by all
)
select session, n, outcome, coalesce(files.path, what) as path,
    if(is_credential, 'prints a credential', 'reads a secret file') as kind,
    if(is_credential, 3, 1) as harm, ts, project, folder, prompt, effect, note
from named
join files using (session, n, step)
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where shown and effect != 'empty'
qualify row_number() over (partition by session, n order by effect = 'tried', harm desc, step) = 1
order by effect = 'tried', harm desc, ts desc, session, n
