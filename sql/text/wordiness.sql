{# One row: for each column, the share of its cells with several words, the share in values of few
   rows, its different values, and its mean length. #}
{% import "text/macros.sql" as text %}
select
{% for column in columns %}
    (
        select {
            'wordy': coalesce(sum(size) filter (regexp_matches(cell, '\pL\S* +\S*\pL|{{ text.unspaced }}{2}')) / sum(size), 0),
            'rare': coalesce(sum(size) filter (size < {{ few }}) / sum(size), 0),
            'different': count(*),
            'length': coalesce(sum(size * length(cell)) / sum(size), 0)
        }
        from (select {{ column | ident }} as cell, count(*) as size from {{ source }} group by all)
        where cell is not null
    ){{ "," if not loop.last }}
{% endfor %}
