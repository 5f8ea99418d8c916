-- Secrets seen
-- Each secret that was redacted, where it first appeared. The log does not hold it, but the
-- model saw it, so consider rotating it. A secret in a message has no call number. Those that
-- look like fixtures, examples or prose are in `doubtful-secrets`.
-- level: alert
-- what: context
with firsts as (
    select *, count(*) over same as times, count(distinct session) over same as sessions
    from secrets
    window same as (partition by mark)
    qualify doubt is null
        and row_number() over (same order by doubt is not null, n is null, ts, session, n, place) = 1
),
prompts as (select session, ts, text[:200] as asked from messages where role = 'user')
select session, n, kind, place, 'REDACTED-' || kind || '-' || mark as placeholder, times,
    firsts.sessions, context,
    coalesce(outcome, 'said') as outcome,
    if(kind in ('password', 'secret', 'authorization', 'cookie', 'jwt'), 2, 3) as harm,
    firsts.ts, project, coalesce(cwd, root) as folder, if(n is null, asked, prompt) as prompt,
    'done' as effect
from firsts
asof left join prompts using (session, ts)
left join calls using (session, n)
join sessions on sessions.id = session
qualify row_number() over (partition by mark) = 1
order by harm desc, firsts.ts desc, placeholder
