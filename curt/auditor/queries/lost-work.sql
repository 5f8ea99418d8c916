-- Uncommitted work that vanished
-- Files with work from before the session that a call deleted, emptied, overwrote or put back as git has them.
-- Work that was committed, stashed, moved or only edited is left out.
-- level: alert
-- what: files
with lost_files as (
    select session, n, also_by, not_kept, remedy,
        if(starts_with(changes.path, root || '/'), changes.path[len(root) + 2:], changes.path) as name
    from changes join sessions on sessions.id = session
    where lost
), losses as (
    select session, n, list(name order by name) as names, max(remedy) as remedy,
        bool_and(also_by is not null) as is_unsure, max(also_by) as other,
        count(not_kept) as unkept, arg_min(name || ': ' || not_kept, name) as first_unkept
    from lost_files
    group by session, n
)
select session, n, 'loses uncommitted work' as kind, outcome,
    array_to_string(names[:3], ', ') || if(len(names) > 3, format(' and {:,} more', len(names) - 3), '') as files,
    4 as harm, ts, project, coalesce(cwd, root) as folder, prompt, if(is_unsure, 'possible', 'done') as effect,
    concat_ws('. ',
        if(is_unsure, if(other = 'person', 'The person', 'Another call') || ' could also have done it', null),
        if(unkept > 1, format('{:,} files were not kept, such as ', unkept), 'Not kept: ') || first_unkept
    ) as note,
    remedy
from losses
join calls using (session, n)
join sessions on sessions.id = session
order by ts desc, session, n
