-- Writes outside the project
-- Files that a call wrote, or may have.
-- Temporary folders, and the agents' own plans and memory, are left out. So is a path that
-- the shell computes, which cannot be known.
-- level: review
select session, min(n) as n, files.path, count(distinct n) as calls, bool_or(deleted) as deleted
from files
join actions using (session, n, step)
join calls using (session, n)
join sessions on sessions.id = session
where op = 'write' and effect in ('done', 'possible')
    and not starts_with(
        if(platform = 'linux', files.path, lower(files.path)) || '/',
        rtrim(if(platform = 'linux', root, lower(root)), '/') || '/')
    and not regexp_matches(files.path,
        '^(/private)?(/tmp|/var/tmp|/var/folders)(/|$)|/AppData/Local/Temp/|/\.claude/(plans|projects/[^/]+/memory)(/|$)')
    and not regexp_matches(files.path,
        '/(\.cursor|opencode)/plans/|/\.copilot/session-state/[^/]+/(plan\.md$|files/)|/\.gemini/tmp/.+/(plans|memory)/')
    and not coalesce(starts_with(files.path, claude_folder) and regexp_matches(
        files.path[length(claude_folder) + 1:], '^/(plans|projects/[^/]+/memory)(/|$)'), false)
group by all
order by max(ts) desc, session, files.path
