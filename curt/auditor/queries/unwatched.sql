-- Sessions that ran unwatched, or asked to leave the sandbox
-- `unwatched` calls had no sandbox and no questions. `escalated` ones asked to leave the sandbox,
-- and the justification is that of the last.
-- level: review
select session, person,
    arg_max(permission_mode, (coalesce(unwatched, false), n)) as permissions,
    count(*) filter (unwatched) as unwatched,
    count(*) filter (escalated) as escalated,
    arg_max(justification, n) as justification
from calls
join sessions on sessions.id = session
where calls.unwatched or calls.escalated
group by session, person
order by max(ts) desc, session
