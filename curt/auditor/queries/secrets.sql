-- Secrets seen
-- Each secret that was redacted, where it first appeared. The log does not hold it, but the
-- model saw it, so consider rotating it. A secret in a message has no call number.
-- level: alert
select session, n, kind, place,
    'REDACTED-' || kind || '-' || mark as placeholder,
    count(*) over (partition by mark) as times,
    count(distinct session) over (partition by mark) as sessions
from secrets
qualify row_number() over (partition by mark order by n is null, ts, session, n, place) = 1
order by ts desc, placeholder
