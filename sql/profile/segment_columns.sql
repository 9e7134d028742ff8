{# One row for each segment, age (new to the champion or not) and column: its blanks, and the order
   of magnitude of its numbers. A change of unit shifts that alike whatever their sign or skew. #}
{% import "profile/macros.sql" as profile %}
with summaries as (
    select
        {{ profile.segment(segment_by) }} as _sf_segment,
        {{ is_new }} as _sf_is_new,
        count(*) as size,
        [
        {% for column in columns %}
            {% set magnitude = "log10(abs(nullif(" ~ column | ident ~ ", 0)))" if column in numbers else "null::double" %}
            {
                'name': {{ column | literal }},
                'blanks': count(*) - count({{ column | ident }}),
                'numbers': count({{ magnitude }}),
                'magnitude': round(avg({{ magnitude }}), 6),
                'variance': round(var_pop({{ magnitude }}), 6)
            }{{ "," if not loop.last }}
        {% endfor %}
        ] as _sf_columns
    from {{ source }}
    group by _sf_segment, _sf_is_new
)

select _sf_segment as segment, _sf_is_new as is_new, size, unnest(_sf_columns, recursive := true)
from summaries
