{# The part of the exported query that gives `_sf_typed` the columns of its events. #}
{% for one in events %}
{{ feeds[one.table.name] }} as (
    select
    {% for column, value in one.typed.items() %}
        {{ value }} as {{ column | ident }}{{ "," if not loop.last }}
    {% endfor %}
    from (
        select
    {% for header in one.headers %}
            columns({{ header | literal }}) as _sf_cell{{ loop.index0 }}{{ "," if not loop.last }}
    {% endfor %}
        from {{ one.table.name | ident }}
    )
),
{% endfor %}
_sf_timed as materialized (
    select * replace (coalesce({{ recipe.time | ident }}, {% include "events/now.sql" %}) as {{ recipe.time | ident }})
    from _sf_typed
),
_sf_with_events as (
    from _sf_timed
{% for one in events %}
    left join ({{ one.columns }}) using (_sf_row)
{% endfor %}
),
