-- Calls that escape oversight
-- Changes to curt or to an agent's settings, and calls that were past a limit and could not be read.
-- level: alert
-- what: command
with kinds(rule, kind, harm) as (values
    ('protect-curt', 'approves or acknowledges for itself', 3),
    ('protect-curt', 'changes curt or its hook', 3),
    ('protect-curt', 'may change curt''s hook', 3),
    ('curt-limit', 'too large to judge', 2),
    ('protect-curt', 'changes other agent settings', 1)
)
select session, n, kind, outcome, what as command, harm, ts, project, folder, prompt, effect, note
from objections
join kinds on kinds.rule = objections.rule and kind = coalesce(cause, kind)
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
qualify row_number() over (partition by session, n order by harm desc, step) = 1
order by effect = 'tried', harm desc, ts desc, session, n
