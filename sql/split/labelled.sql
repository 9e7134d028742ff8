{# One row for each row with an outcome: its identity, its side, and whether it may be fitted on.
   md5, because DuckDB's own hash may change between versions. #}
{% macro cell(column) -%}
    {% if column in split.flags %}lower({{ column | ident }}::varchar){% else %}{{ column | ident }}{% endif %}
{%- endmacro %}
{% macro digest(columns) -%}
    md5_number_lower(concat(''{% for column in columns %}, {{ cell(column) }}, chr(31){% endfor %}))
{%- endmacro %}
with printed as (
    select *, {{ digest(split.columns) }} as _sf_print
    from {{ source }}
    where _sf_outcome is not null and {{ ordinary | default("true", true) }}
),

{# A natural repeat is told from its like by its outcome and its number among them, which neither
   a reordered nor a grown file changes. #}
numbered as (
    select *
    {% if split.numbered %}
        replace (md5_number_lower(concat_ws(
            ' ', _sf_print, {{ cell(target) }},
            row_number() over (partition by _sf_print, {{ target | ident }} order by _sf_row)
        )) as _sf_print)
    {% endif %}
    from printed
),

keyed as (
    select
        *,
    {% set id = split.entity if split.is_blind else split.id %}
    {% set key = "if(" ~ id | ident ~ " is null, _sf_print, " ~ digest([id]) ~ ")" if id %}
    {% if split.is_blind and split.time %}
        {{ key }} as _sf_entity,
    {% endif %}
    {% if id and not split.time %}
        {{ key }} as _sf_key,
    {% else %}
        _sf_print as _sf_key,
    {% endif %}
    {% if outcome_time %}
        case when {{ outcome_time }} is not null then greatest({{ outcome_time }}, {{ time }}) end as _sf_known
    {% else %}
        {{ time or "null::double" }} + {{ horizon | literal }} as _sf_known
    {% endif %}
    from numbered
)

select
    *,
    case
    {% if split.time %}
        when {{ time }} >= {{ cut | literal }} then 'holdout'
        when _sf_known >= {{ cut | literal }} then 'gap'
    {% else %}
        when _sf_key % 5 = 0 then 'holdout'
    {% endif %}
        else 'train'
    end::enum('train', 'gap', 'holdout') as _sf_split,
    true{% for filter in filters %} and ({{ filter }}
    ) is not false{% endfor %} as _sf_trainable,
{% if seen %}
    _sf_print not in (select _sf_print from {{ seen }}) as _sf_new
{% else %}
    true as _sf_new
{% endif %}
from keyed
{% if split.numbered or seen %}
order by _sf_row
{% endif %}
