{# One row for each column, segment and bin: its rows. Bin -1 holds the blanks, -2 unseen values. #}
{% import "features/macros.sql" as features %}
{% import "profile/macros.sql" as profile %}
with binned as materialized (
    select
        {{ profile.segment(segment_by) }} as segment
    {% for column, edges in edges.items() %}
        , coalesce({{ features.bucket(column | ident, edges) }}, -1)::tinyint as bin_{{ loop.index0 }}
    {% endfor %}
    {% for feature in categories %}
        , case when {{ feature.column | ident }} is null then -1 else coalesce(
            list_value({% for code in range(feature.levels | length) %}{{ [code, top] | min }}{{ "," if not loop.last }}{% endfor %})[
                {{ features.position(features.value(feature), feature.levels) }} + 1
            ],
            -2
        ) end::tinyint as bin_{{ edges | length + loop.index0 }}
    {% endfor %}
    {% for column in others %}
        , if({{ column | ident }} is null, -1, 0)::tinyint as bin_{{ edges | length + categories | length + loop.index0 }}
    {% endfor %}
    from {{ source }}
)

{% for column in edges | list + categories | map(attribute="column") | list + others %}
select {{ column | literal }} as name, segment, bin_{{ loop.index0 }} as bin, count(*) as size
from binned
group by segment, bin
{{ "union all" if not loop.last }}
{% endfor %}
