-- Secrets printed or sent
-- Commands that print a credential or give one away, and a session's first use of the network
-- after it read a secret. `would-stop` has the later uses, and `sensitive-files` printed files.
-- level: alert
-- what: command
with exposed as (
    -- The first call of each session that may have exposed a secret.
    select session, min(n) as first_n
    from tags join actions using (session, n, step)
    where tag = 'exposed-secret' and effect in ('done', 'possible')
    group by session
    union all
    -- A fork may have done so in the history that it copied, which has no rows.
    select session, 0 from calls group by session having min(n) > 1
),
found as (
    select session, n, step, 'sends a secret' as kind, 5 as harm from tags where tag = 'sends-secret'
    union all
    select session, n, step, 'prints a credential', 3
    from tags anti join files using (session, n, step) join actions using (session, n, step)
    where tag = 'prints-secret' and effect != 'empty'
    union all
    select session, n, step, 'network after a secret', 1
    from objections join (select session, n, outcome from calls) using (session, n)
    join exposed using (session)
    where rule like '%-after-%' and n >= first_n
    qualify row_number() over (partition by session order by outcome = 'refused', n, step) = 1
)
select session, n, kind, outcome, concat(host || ': ', what) as command,
    harm, ts, project, folder, prompt, effect, note
from found
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
qualify row_number() over (partition by session, n order by effect = 'tried', harm desc, step) = 1
order by effect = 'tried', harm desc, ts desc, session, n
