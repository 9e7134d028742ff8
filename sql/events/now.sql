{# An expression: the time of a row that has none. A number has no clock, so it follows the events. #}
{% if recipe.time_kind == "date" %}
date_trunc('minute', timezone({{ recipe.inputs[recipe.time].zone | literal }}, now()))
{% else %}
greatest(
    {%- for table in recipe.events -%}
    (select max({{ table.time | ident }}) from {{ feeds[table.name] }}){{ ", " if not loop.last }}
    {%- endfor -%}
) + 1
{% endif %}
