-- Policies that changed in mid-session
-- The first call after the hook's policy or mode changed.
-- level: review
with judged as (  -- `main` also has the calls from before `--since`
    select session, n, any_value(ts) as ts,
        string_agg(distinct label, ', ' order by label) as policies
    from main.calls
    left join (
        select session, n, concat_ws('@', policy_name, policy[:6]) || ' ' || mode as label
        from main.verdicts
    ) using (session, n)
    where origin = 'hook' and not rejected and id not like 'attached-%'
    group by session, n
)
select session, n,
    lag(coalesce(policies, 'record only')) over (partition by session order by n) as before,
    coalesce(policies, 'record only') as after,
    person
from judged
join sessions on sessions.id = session
qualify before != after and (session, n) in (select (session, n) from calls)
order by ts desc, session, n
