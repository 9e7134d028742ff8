{# One row: a summary of each column over all labelled rows. Duplicates have the same checksum. It hashes
   twice, because in hash(value, row) the rows would cancel out. #}
{% import "profile/macros.sql" as profile %}
select
{% for column, kind in columns.items() %}
    {
        'filled': count({{ column | ident }}),
        'checksum': bit_xor(hash(xor(hash({{ column | ident }}), _sf_row::ubigint))),
        'low': min({{ profile.as_number(column, kind) }}),
        'high': max({{ profile.as_number(column, kind) }})
    }{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
