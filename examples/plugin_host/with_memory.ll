; The third version also heats more when it has been cold for long.

%State = type { i32, i32, i32 } ; target, readings, total shortfall
@thermostat = internal global %State { i32 20, i32 0, i32 0 }

declare void @report(i32, i32)

define internal i32 @power(i32 %shortfall) {
  %field = getelementptr %State, ptr @thermostat, i32 0, i32 2
  %earlier = load i32, ptr %field
  %total = add i32 %earlier, %shortfall
  store i32 %total, ptr %field
  %now = mul i32 %shortfall, 20
  %power = add i32 %now, %total
  ret i32 %power
}

define i32 @regulate(i32 %temperature) {
  %target = load i32, ptr @thermostat
  %shortfall = sub i32 %target, %temperature
  %power = call i32 @power(i32 %shortfall)
  %field = getelementptr %State, ptr @thermostat, i32 0, i32 1
  %earlier = load i32, ptr %field
  %readings = add i32 %earlier, 1
  store i32 %readings, ptr %field
  call void @report(i32 %readings, i32 %power)
  ret i32 %power
}
