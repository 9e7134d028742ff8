{# One row for each row of the source, with what was known of its groups before it. #}
{% import "features/macros.sql" as features %}
select
    source.*
{% for history in recipe.histories %}
    {% set value = "history_" ~ loop.index0 ~ "._sf_value" %}
    , {{ value if history.statistic == "mean" else "coalesce(" ~ value ~ ", 0)" }} as {{ history.name | ident }}
{% endfor %}
from {{ source }} as source
{% for history in recipe.histories %}
    {% set name = "history_" ~ loop.index0 %}
{{ "asof " if recipe.time }}left join _sf_{{ name }} as {{ name }}
    on ({{ features.segment(history.by) }}) = {{ name }}._sf_group
    {% if recipe.time %}
    {% set time = features.days(recipe.time, recipe.time_kind) %}
    {% if origins %}
    and {{ origins[0] | literal }} + {{ origins[1] | literal }} * floor(({{ time }} - {{ origins[0] | literal }}) / {{ origins[1] | literal }}) > {{ name }}._sf_known
    {% else %}
    and {{ time }} > {{ name }}._sf_known
    {% endif %}
    {% else %}
    and {{ name }}._sf_reader = {{ reader }}
    {% endif %}
{% endfor %}
