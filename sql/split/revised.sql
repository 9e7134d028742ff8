{# One row for each labelled row that no revision leaves out, with its outcome at today's level. #}
with scales as (
    select _sf_print, _sf_written, product(_sf_scale) as _sf_scale, count(_sf_scale) < count(*) as _sf_out
    from {{ revisions }}
    group by all
)

select labelled.* replace (labelled._sf_outcome * coalesce(_sf_scale, 1) as _sf_outcome)
from {{ source }} as labelled
left join scales on labelled._sf_print = scales._sf_print and {{ written }} = _sf_written
where _sf_out is not true
