# Writes page.html to OUTPUT with its style sheet and scripts inside it.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REGEX MATCHALL "[a-z]+\\.(css|js)" names "${page}")
foreach(name ${names})
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
    string(REPLACE "<link rel=\"stylesheet\" href=\"${name}\">" "<style>\n${text}</style>" page "${page}")
    string(REPLACE "<script src=\"${name}\"></script>" "<script>\n${text}</script>" page "${page}")
endforeach()
file(WRITE ${OUTPUT} "${page}")
