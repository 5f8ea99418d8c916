-- Exceptions that people granted
-- Each use of curt allow: who lifted which rules and why, and how many calls that let through.
-- level: review
select session, n, exceptions.ts, exceptions.user, array_to_string(rules, ', ') as rules,
    exceptions.reason, target, until, used
from exceptions join calls using (session, n)
order by exceptions.ts desc, session, n
