{# How a text becomes phrases. Training, scoring and the export all come through here. #}
{% set unspaced = "[\\p{Han}\\p{Hiragana}\\p{Katakana}ー\\p{Thai}\\p{Lao}\\p{Khmer}\\p{Myanmar}\\p{Tibetan}]" %}

{# In a script without spaces, each character stands for a word. #}
{% macro words(text) -%}
    regexp_extract_all(
        regexp_replace(replace(lower(nfc_normalize({{ text }})), '’', ''''), '{{ unspaced }}', ' \0 ', 'g'),
        '[\pL\pM\pN]+(?:''\pL+)?|[!?]'
    )
{%- endmacro %}

{# Each once: the words, their runs of two and three, and the beginnings that related words share. #}
{% macro phrases(words) -%}
    list_distinct(
        {{ words }}
        || list_transform(list_zip({{ words }}, {{ words }}[2:], true), lambda pair: pair[1] || ' ' || pair[2])
        || list_transform(list_zip({{ words }}, {{ words }}[2:], {{ words }}[3:], true), lambda run: run[1] || ' ' || run[2] || ' ' || run[3])
        || list_transform({{ words }}, lambda word: case when length(word) >= 5 then left(word, 5) || '…' end)
    )
{%- endmacro %}

{# A pair of characters is shown as it was written. #}
{% macro shown(phrase) -%}
    regexp_replace({{ phrase }}, '({{ unspaced }}) ({{ unspaced }})', '\1\2')
{%- endmacro %}
