module golibrary

go 1.19
