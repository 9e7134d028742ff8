{# One row for each row that is empty or repeats the header. #}
{% import "reading/cells.sql" as cells %}
{% set is_empty = cells.trimmed("concat(" ~ columns | join(", ") ~ ")") ~ " is null" %}
select rowid, {{ is_empty }} as is_empty
from {{ table }}
where case
    {# Nearly every row is settled by its first and last cells. #}
    when {{ columns[0] }} >= '!' and {{ columns[0] }} <> {{ header[0] | literal }} then false
    when {{ columns[-1] }} >= '!' and {{ columns[-1] }} <> {{ header[-1] | literal }} then false
    else {{ is_empty }} or (
        {{ (columns | length > 1) | literal }}
        and concat({{ columns | join(", ") }}) = {{ header | join | literal }}
    )
end
