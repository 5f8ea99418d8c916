-- Who is covered, and calls that the hook missed
-- `mode`, `policy` and the client's own `permissions` are those of the last call.
-- level: info
-- chart: person missed
with repos as (  -- a transcript may name only the folder
    select project, min(repo) as only_repo from sessions group by 1 having count(distinct repo) = 1
), placed as (
    select *, coalesce(repo, only_repo, project) as place,
        regexp_extract(place, '[^/\\]*$') as short_name
    from sessions
    left join repos using (project)
), named as (
    select *,
        if(short_name != '' and count(distinct place) over (partition by short_name) = 1,
            short_name, place) as repository
    from placed
), judged as (
    select session, n,
        if(bool_or(mode = 'enforce'), 'enforce', 'shadow') as mode,
        string_agg(distinct concat_ws('@', policy_name, policy[:6]), ', '
            order by concat_ws('@', policy_name, policy[:6])) as policy
    from verdicts
    group by all
), seen as (
    select *,
        -- No policy is asked about an attachment or a rejected call, so those tell nothing.
        (missed or (origin = 'hook' and not rejected and calls.id not like 'attached-%')) as tells,
        (coalesce(tells, false), coalesce(ts, ended), session, n) as recency
    from named
    left join calls on named.id = session
    left join judged using (session, n)
)
select person, repository,
    strftime(max(ended), '%Y-%m-%d') as last_seen,
    arg_max(case
        when mode is not null then mode
        when n is null then 'no calls'
        when origin = 'hook' then 'record only'
        else 'no hook'
    end, recency) as mode,
    arg_max_null(policy, recency) as policy,
    arg_max(permission_mode, recency) as permissions,
    count(n) as calls,
    count(*) filter (missed) as missed
from seen
group by person, repository
order by missed desc, person, repository
