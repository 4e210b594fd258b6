from psybuild.hints import at, collapse, loops, parallel, plan

trans = plan(at(loops("j"), hints=[parallel(), collapse(2)]))
