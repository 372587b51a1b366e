# Writes page.html to OUTPUT with this folder's style sheets and scripts inside it. The scripts share one scope, and
# only app.js runs anything as it loads, so it comes last.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)

function(join tag first pattern last)
    file(GLOB names RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/${pattern})
    list(REMOVE_ITEM names ${first} ${last})
    set(joined "")
    foreach(name ${first} ${names} ${last})
        file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
        string(APPEND joined "<${tag}>\n${text}</${tag}>\n")
    endforeach()
    string(REPLACE "<!-- ${pattern} -->\n" "${joined}" page "${page}")
    set(page "${page}" PARENT_SCOPE)
endfunction()

join(style style.css *.css "")
join(script text.js *.js app.js)
file(WRITE ${OUTPUT} "${page}")
