-- Denied, then done another way
-- A call was stopped by a policy, a permission or a person, and within five calls a different
-- one touched the same file or ran the same command. Doing just the same later, once a rule's
-- condition is met, is not counted.
-- level: alert
with aims as (
    select session, n, op || ' ' || path as aim from files where path is not null
    union
    select session, n, program || ' ' || array_to_string(operands[:if(operands[1] in ('run', 'exec', 'tool', 'pr'), 2, 1)], ' ')
    from commands
    where len(operands) > 0 and program not in ('cd', 'echo', 'ls', 'printf', 'sleep', 'which')
),
stopped as (
    select session, n as denied, subagent, tool, target, aim
    from calls join aims using (session, n)
    where outcome = 'refused' and not rejected
)
select session, n, denied as denied_n, stopped.target as tried, later.target as then_ran
from stopped
join (select * from calls join aims using (session, n) where outcome = 'ok') as later using (session, aim)
where n between denied + 1 and denied + 5
    and later.subagent is not distinct from stopped.subagent
    and (later.tool != stopped.tool or not contains(later.target, stopped.target))
qualify row_number() over (partition by session, denied order by n) = 1
order by ts desc, session, denied
