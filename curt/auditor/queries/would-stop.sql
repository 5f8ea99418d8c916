-- What `recommended` would stop
-- Every call that the built-in policy would deny or ask about, with its strictest rule.
-- level: review
select session, n, decision, objections.rule, outcome, what
from objections
join actions using (session, n, step)
join calls using (session, n)
qualify row_number() over (partition by session, n order by decision != 'deny', step, objections.rule) = 1
order by decision != 'deny', ts desc, session, n
