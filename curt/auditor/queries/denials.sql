-- Denials by rule
-- Recorded verdicts other than allow, each rule with its latest call. In shadow mode a denied
-- call still runs. The agent's own refusals have no rule.
-- level: review
-- chart: rule calls
select last(session order by ts, session, n) as session, last(n order by ts, session, n) as n,
    coalesce(rule, '(the agent''s permissions, or a person)') as rule,
    if(rule is null, 'refused', verdict) as verdict,
    count(*) as calls, count(*) filter (outcome in ('ok', 'failed')) as ran
from calls
where verdict != 'allow' or (outcome = 'refused' and not rejected)
group by 3, 4
order by calls desc, 3, 4
