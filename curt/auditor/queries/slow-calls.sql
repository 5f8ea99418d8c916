-- Slow calls
-- The 20 slowest. An imported call's time includes any wait for permission. Calls whose job
-- is to wait for a person or a subagent are left out.
-- level: info
-- chart: target seconds
select session, n, tool, target, round(duration_ms / 1000, 1) as seconds
from calls
where duration_ms is not null
    and tool not in ('Agent', 'Task', 'TaskOutput', 'AskUserQuestion', 'ExitPlanMode', 'wait', 'wait_agent')
order by duration_ms desc, session, n
limit 20
