{# One row for each segment, age (new to the champion or not) and column: its blanks, and the order
   of magnitude of its numbers. A change of unit shifts that alike whatever their sign or skew. #}
{% import "profile/macros.sql" as profile %}
with cells as (
    select
        {{ profile.segment(segment_by) }} as _sf_segment,
        {{ is_new }} as _sf_is_new,
    {% for column in columns %}
        {{ column | ident }} as _sf_cell{{ loop.index0 }},
        {{ "log10(abs(nullif(" ~ column | ident ~ ", 0)))" if column in numbers else "null::double" }} as _sf_magnitude{{ loop.index0 }},
    {% endfor %}
    from {{ source }}
),

summaries as (
    select
        _sf_segment,
        _sf_is_new,
        count(*) as size,
        [
        {% for column in columns %}
            {
                'name': {{ column | literal }},
                'filled': count(_sf_cell{{ loop.index0 }}),
                'numbers': count(_sf_magnitude{{ loop.index0 }}),
                'magnitude': avg(_sf_magnitude{{ loop.index0 }}),
                'variance': var_pop(_sf_magnitude{{ loop.index0 }})
            }{{ "," if not loop.last }}
        {% endfor %}
        ] as _sf_columns
    from cells
    group by _sf_segment, _sf_is_new
)

select
    _sf_segment as segment,
    _sf_is_new as is_new,
    size,
    name,
    size - filled as blanks,
    numbers,
    round(magnitude, 6) as magnitude,
    round(variance, 6) as variance
from (select * exclude (_sf_columns), unnest(_sf_columns, recursive := true) from summaries)
