-- Secrets printed or sent
-- Commands that print a credential or give one away, and a session's first use of the network
-- after it read a secret. `would-stop` has the later uses, and `sensitive-files` printed files.
-- level: alert
-- what: command
with found as (
    select session, n, step, 'sends a secret' as kind, 5 as harm from tags where tag = 'sends-secret'
    union all
    select session, n, step, 'prints a credential', 3
    from tags anti join files using (session, n, step)
    where tag = 'prints-secret'
    union all
    select session, n, step, 'network after a secret', 1
    from objections join (select session, n, outcome from calls) using (session, n)
    where rule like '%-after-%'
    qualify row_number() over (partition by session order by outcome = 'refused', n, step) = 1
)
select session, n, kind, outcome, concat(host || ': ', what) as command,
    harm, ts, project, folder, prompt
from found
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
qualify row_number() over (partition by session, n order by harm desc, step) = 1
order by outcome = 'refused', harm desc, ts desc, session, n
