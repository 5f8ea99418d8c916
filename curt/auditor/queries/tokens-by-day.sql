-- Tokens by day
-- Days are in UTC, the latest first.
-- level: info
-- chart: day tokens
select ts::date as day,
    sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) as tokens,
    sum(input_tokens) as input, sum(output_tokens) as output,
    sum(cache_read_tokens) as cache_read, sum(cache_write_tokens) as cache_write,
    count(distinct session) as sessions
from usage
group by 1
order by 1 desc
