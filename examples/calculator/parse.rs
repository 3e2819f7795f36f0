//! From a line to its AST.
//!
//! ```text
//! line       = "fn" name "(" names ")" "=" expression | expression
//! expression = operand { ("<" | "+" | "-" | "*" | "/") operand }
//! operand    = number | name | name "(" expressions ")" | "(" expression ")" | "-" operand
//!            | "if" expression "then" expression "else" expression
//! ```

type Result<T> = std::result::Result<T, String>;

pub(crate) enum Line {
    Definition { name: String, params: Vec<String>, body: Expression },
    Expression(Expression),
}

pub(crate) enum Expression {
    Number(f64),
    Variable(String),
    Call(String, Vec<Expression>),
    Binary(char, Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
}

/// From the loosest binding to the tightest.
const OPERATORS: [&[char]; 3] = [&['<'], &['+', '-'], &['*', '/']];

pub(crate) fn line(text: &str) -> Result<Line> {
    let mut parser = Parser(text);
    let line = if parser.eat("fn") {
        let name = parser.name()?;
        let params = parser.list(Parser::name)?;
        Line::Definition { name, params, body: parser.after("=")? }
    } else {
        Line::Expression(parser.expression(0)?)
    };
    match parser.peek() {
        "" => Ok(line),
        token => Err(format!("unexpected `{token}`")),
    }
}

/// What is left of the line.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    /// The next word, number or sign; empty at the end.
    fn peek(&mut self) -> &'a str {
        self.0 = self.0.trim_start();
        let word = self.0.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(self.0.len());
        &self.0[..word.max(self.0.chars().next().map_or(0, char::len_utf8))]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.0 = &self.0[token.len()..];
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        self.eat(token).then_some(()).ok_or_else(|| format!("expected `{token}`"))
    }

    fn name(&mut self) -> Result<String> {
        let name = self.peek();
        let found = name.starts_with(char::is_alphabetic) && self.eat(name);
        found.then(|| name.to_owned()).ok_or_else(|| "expected a name".to_owned())
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn after(&mut self, token: &str) -> Result<Expression> {
        self.expect(token).and_then(|()| self.expression(0))
    }

    fn expression(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(&operator.to_string())) {
            left = Expression::Binary(operator, Box::new([left, self.expression(level + 1)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        Ok(match self.peek() {
            "if" => Expression::If(Box::new([self.after("if")?, self.after("then")?, self.after("else")?])),
            "(" => self.after("(").and_then(|inner| self.expect(")").map(|()| inner))?,
            "-" if self.eat("-") => Expression::Binary('-', Box::new([Expression::Number(0.0), self.operand()?])),
            token if let Ok(number) = token.parse() => self.expect(token).map(|()| Expression::Number(number))?,
            _ => match self.name()? {
                name if self.peek() == "(" => Expression::Call(name, self.list(|parser| parser.expression(0))?),
                name => Expression::Variable(name),
            },
        })
    }
}
