{# One row for each row of the source, with each text's scores and the phrase that does most for them.

   A score is the sum of the weights of the text's phrases, over the root of the sum of their masses,
   so that a long text does not count for more. The empty phrase holds the least mass, and the centre. #}
{% import "text/macros.sql" as text %}
{% macro lacking(phrase) -%}
    {%- if phrase -%}
        case when not contains(lower(cell), {{ phrase.rstrip("…") | literal }}) then {{ (lacks ~ phrase) | literal }} end
    {%- else -%}
        null
    {%- endif -%}
{%- endmacro %}
with _sf_written as materialized (
    select *, {{ reader }} as _sf_text_reader from {{ source }}
)

select
    _sf_written.* exclude (_sf_text_reader)
{% for one in texts %}
    {% for score in one.score_columns %}
    , _sf_read{{ one.place }}.score{{ loop.index0 }} as {{ score }}
    {% endfor %}
    , _sf_read{{ one.place }}.mention as {{ one.mention_column }}
{% endfor %}
from _sf_written
{% for one in texts %}
{% set outputs = range(one.score_columns | length) %}
left join (
    with different as materialized (
        select row_number() over () as place, *
        from (select distinct {{ one.column | ident }} as cell, _sf_text_reader as reader from _sf_written)
        where cell is not null
    ),

    found as (
        select place, reader, unnest({{ text.phrases("words") }} || ['']) as phrase
        from (select place, reader, {{ text.words("cell") }} as words from different)
    ),

    summed as (
        select
            place
        {% for k in outputs %}
            , coalesce(sum(_sf_weight{{ k }}) filter (phrase != ''), 0)
                / sqrt(greatest(sum(_sf_mass) filter (phrase != ''), sum(_sf_mass) filter (phrase = '')))
                + sum(_sf_weight{{ k }}) filter (phrase = '') as score{{ k }}
            , arg_max(phrase, _sf_say{{ k }}) filter (_sf_say{{ k }} > 0) as most{{ k }}
        {% endfor %}
            , arg_min(phrase, _sf_say0) filter (_sf_say0 < 0) as least
        from found
        inner join _sf_{{ one.lookup }} on phrase = _sf_phrase and reader = _sf_reader
        group by place
    )

    select
        cell, reader, columns('^score\d+$'),
    {% if outputs | length == 1 %}
        if(
            score0 > 0,
            coalesce({{ text.shown("most0") }}, {{ lacking(one.chief_phrase(false)) }}),
            coalesce({{ text.shown("least") }}, {{ lacking(one.chief_phrase(true)) }})
        ) as mention
    {% else %}
        {% set scores %}[{% for k in outputs %}score{{ k }}, {% endfor %}]{% endset %}
        {% set phrases %}[{% for k in outputs %}most{{ k }}, {% endfor %}]{% endset %}
        {{ text.shown(phrases ~ "[list_position(" ~ scores ~ ", list_max(" ~ scores ~ "))]") }} as mention
    {% endif %}
    from summed
    inner join different using (place)
) as _sf_read{{ one.place }}
    on _sf_read{{ one.place }}.cell = _sf_written.{{ one.column | ident }} and _sf_read{{ one.place }}.reader = _sf_text_reader
{% endfor %}
