-- Calls that escape oversight
-- Changes to curt's hook, policy or store, and calls that were past a limit and could not be read.
-- level: alert
-- what: command
with kinds(rule, kind, harm) as (values
    ('protect-curt', 'changes curt or its hook', 3),
    ('curt-limit', 'too large to judge', 2)
)
select session, n, kind, outcome, what as command, harm, ts, project, folder, prompt
from objections
join kinds using (rule)
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
qualify row_number() over (partition by session, n order by harm desc, step) = 1
order by outcome = 'refused', harm desc, ts desc, session, n
