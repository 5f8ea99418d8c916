-- Doubtful secrets
-- Values that were redacted, but only ever seen where a real secret is unlikely. The log does
-- not hold them, so check any that you do not recognise.
-- level: review
select session, n, kind, doubt, context, count(*) over (partition by mark) as times
from secrets
qualify bool_and(doubt is not null) over (partition by mark)
    and row_number() over (partition by mark order by n is null, ts, session, n, place) = 1
order by ts desc, mark
