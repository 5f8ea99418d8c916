-- Slow calls
-- The 20 slowest, by the tool's own time. Calls that wait for a person or a subagent are left
-- out. A transcript may give only the time from call to result, which includes any wait for
-- permission. That is marked `at_most`, and left out where it must be a wait: for a file tool,
-- for commands that take no time, and past the call's timeout.
-- level: info
-- chart: target seconds
with working as (
    select session, n from commands
    where program is null or not (
        program in ('cd', 'pwd', 'echo', 'ls', 'cat', 'head', 'tail', 'wc', 'sed', 'mv', 'mkdir', 'touch', 'chmod')
        or (program = 'git' and coalesce(operands[1], '') in ('status', 'add', 'diff', 'log', 'show', 'branch')))
),
timed as (
    select session, n, tool, target, run_ms is null as at_most,
        coalesce(run_ms, case
            when command is null and (session, n) in (select session, n from files) then null
            when command is not null and (session, n) not in (from working) then null
            when agent = 'claude-code'
                and duration_ms > 5000 + coalesce(try_cast(input->>'timeout' as integer), 120000)::bigint then null
            else duration_ms
        end) as ms
    from calls join sessions on sessions.id = session
    where outcome != 'refused' and tool not in (
        'Agent', 'Task', 'TaskOutput', 'wait', 'wait_agent',
        'AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'request_user_input')
)
select session, n, tool, target, round(ms / 1000, 1) as seconds, at_most
from timed
where ms is not null
order by ms desc, session, n
limit 20
