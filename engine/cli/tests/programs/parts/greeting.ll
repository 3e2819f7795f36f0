@greeting = constant [16 x i8] c"hello from CLIF\00"
