{# One row for each row of `source`, in its order, with the columns of each of `added`. #}
select
    source.* {% if replaced %}exclude ({{ replaced | map("ident") | join(", ") }}){% endif %}
{% for table in added %}
    , added{{ loop.index0 }}.* exclude (_sf_row)
{% endfor %}

from {{ source }} as source
{% for table in added %}
left join {{ table }} as added{{ loop.index0 }} on added{{ loop.index0 }}._sf_row = source._sf_row
{% endfor %}
order by source._sf_row
