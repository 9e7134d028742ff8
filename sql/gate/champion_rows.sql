{# One row for each chosen labelled row, as the champion reads it, with what it knows of the row. #}
select
    _sf_row,
    labelled._sf_key,
    labelled._sf_print,
    labelled._sf_split,
    labelled._sf_new,
    {{ outcome }} as _sf_outcome,
{% if weight %}
    labelled.{{ weight | ident }} as _sf_weight,
{% endif %}
    true{% for filter in filters %} and _sf_row not in (select _sf_row from {{ source }} where ({{ filter }}
    ) is false){% endfor %} as _sf_trainable,
    typed.* exclude (_sf_row, _sf_warning)
from {{ chosen }} as labelled
inner join {{ typed }} as typed using (_sf_row)
