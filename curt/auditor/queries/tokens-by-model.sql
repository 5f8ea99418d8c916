-- Tokens by model
-- Hooks see no token counts, so run `curt import` first.
-- level: info
-- chart: model tokens
select model,
    sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) as tokens,
    sum(input_tokens) as input, sum(output_tokens) as output,
    sum(cache_read_tokens) as cache_read, sum(cache_write_tokens) as cache_write,
    count(distinct session) as sessions
from usage
group by 1
order by tokens desc, 1
