{# One row for each column, segment and bin: its rows. Bin -1 holds the blanks, -2 unseen values. #}
{% import "features/macros.sql" as features %}
{% import "profile/macros.sql" as profile %}
{% set names = edges | list + categories | map(attribute="column") | list + others %}
with binned as (
    select
        {{ profile.segment(segment_by) }} as segment,
        [
        {% for column, at in edges.items() %}
            coalesce({{ features.bucket(column | ident, at) }}, -1),
        {% endfor %}
        {% for feature in categories %}
            {% set code = position(features.value(feature), feature.levels) %}
            if({{ feature.column | ident }} is null, -1, least(coalesce({{ code }}, -2), {{ top }})),
        {% endfor %}
        {% for column in others %}
            if({{ column | ident }} is null, -1, 0),
        {% endfor %}
        ] as bins
    from {{ source }}
),

counts as (
    select place, segment, bin, count(*) as size
    from (select segment, unnest(bins) as bin, generate_subscripts(bins, 1) as place from binned)
    group by all
)

select ({{ names | literal }})[place] as name, segment, bin, size
from counts
